"""Lists and forms for every kind of definition, made from one description of its fields."""
