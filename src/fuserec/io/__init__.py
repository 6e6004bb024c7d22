"""Files and frames in, tables out: sources, formats, column names and times."""
