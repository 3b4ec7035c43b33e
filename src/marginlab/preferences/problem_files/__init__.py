"""A decision problem from a TOML file, a table with files of statements, or XMCDA."""
