from centercut_cli.main import app

app(prog_name="centercut")
