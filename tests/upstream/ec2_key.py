from harness.declared import Difference

FAILING = ["replace with what is no key"]
VARYING = {
    r"(?s)-----BEGIN .*PRIVATE KEY-----.*": "<private key>",
    r"^([0-9a-f]{2}:)+[0-9a-f]{2}$": "<fingerprint>",
}
DIFFERENCES = [
    Difference(["import", "replace"], "key.type", "`key.type` is always there"),
    Difference(
        "replace with what is no key",
        ["error", "response_metadata", "key"],
        "A failure has only `msg`.",
    ),
    Difference("import again in check mode", ["changed", "key", "msg"], "Check mode compares"),
]


def seed(_client):
    start = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI"
    return {
        "first": f"{start}ATe9tQ92axh454JCxQZ5RqjW3Oz6bNbP6KW9Ppqbcjx",
        "second": f"{start}OoLPobW5FUCb9Zj/J6t5TRrTBBn9onx6YwoXXqZ205R",
    }


def observe(client):
    keys = client("ec2").describe_key_pairs(IncludePublicKey=True)["KeyPairs"]
    return {key["KeyName"]: key["PublicKey"] for key in keys}
