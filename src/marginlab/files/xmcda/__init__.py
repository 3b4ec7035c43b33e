"""XMCDA, the exchange format of multiple-criteria decision aiding."""
