from twinloop.cli import app

app(prog_name="twinloop")
