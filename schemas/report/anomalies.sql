SELECT name, value, description FROM stats WHERE value
