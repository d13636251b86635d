# The manual stays out of the students' search.
search:
  exclude: true
