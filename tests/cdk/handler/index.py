from pathlib import Path


def on_event(event, _context):
    """Reads a dotfile of the asset, so that an archive without it fails the deployment."""
    name = event["ResourceProperties"]["Name"]
    greeting = Path(__file__).with_name(".greeting").read_text().strip()
    return {"PhysicalResourceId": name, "Data": {"Greeting": f"{greeting} {name}"}}
