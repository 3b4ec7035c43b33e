"""A table from a file as people save it. ``read`` takes these steps:

1. ``delimited`` or ``workbooks`` splits the file into ``cells``.
2. ``layout`` finds the table among titles and notes; ``directions`` takes out rows about criteria.
3. ``headings`` names the columns and the rows.
4. ``columns`` makes numbers or text of each column.
"""
