"""How values are written in JSON, in templates and in files. No models, no framework, no database."""
