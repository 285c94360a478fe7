from harness.declared import Difference

# The end of a secret's ARN, and a version's id, which is the token of the call that made it.
VARYING = {r"(:secret:[\w/]+)-[A-Za-z0-9]{6}\b": r"\1-<suffix>", r"^[0-9a-f]{32}$": "<uuid>"}
AFTERWARDS = "the account afterwards"
DIFFERENCES = [
    Difference(
        ["schedule its deletion", "delete one at once"],
        "secret.response_metadata",
        "The HTTP exchange is not returned.",
    ),
    Difference(
        ["leave the policy out", AFTERWARDS],
        ["changed", "has_policy"],
        "What is left out is not managed.",
    ),
    Difference("create one from JSON", ["secret.arn", "secret.name"], "The result is left whole."),
    Difference(AFTERWARDS, "secrets.shop/api", "a mapping is stored without spaces"),
    Difference("* in check mode", "parameter_metadata", "what it can tell of a new thing"),
    Difference(
        "*", ["response.ResponseMetadata", "response.tag_updates"], "only `Version` and `Tier`"
    ),
    Difference(
        ["leave the type out", AFTERWARDS],
        ["parameter_metadata.type", "parameters.0.Type"],
        "keeps its type, key and tier",
        ours="SecureString",
    ),
]


def seed(client):
    client("secretsmanager").create_secret(Name="seeded", SecretString="seeded-password")


def observe(client):
    secrets, ssm = client("secretsmanager"), client("ssm")
    names = [it["Name"] for it in secrets.list_secrets(IncludePlannedDeletion=True)["SecretList"]]
    parameters = ssm.get_parameters(Names=["/shop/key", "colour"], WithDecryption=True)
    return {
        "secrets": {it: secrets.get_secret_value(SecretId=it).get("SecretString") for it in names},
        "has_policy": bool(secrets.get_resource_policy(SecretId="shop/db").get("ResourcePolicy")),
        "parameters": parameters["Parameters"],
    }
