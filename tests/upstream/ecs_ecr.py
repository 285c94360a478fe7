import json

from harness.declared import Difference

FAILING = [
    "a policy and its purge",
    "change the encryption",
    "create in another registry",
    "delete one with an image",
]
DIFFERENCES = [
    Difference(
        "create in check mode",
        ["failed", "msg", "repository.*", "*policy"],
        "Check mode fails on a repository that it would create with a policy.",
    ),
    Difference(
        "purge in check mode", ["repository.image*", "*policy"], "and its policies as they are"
    ),
    Difference(["purge in check mode", "delete in check mode"], "skipped", "It skips nothing."),
    Difference("change the encryption", "repository", "It also returns the repository"),
    Difference(
        "delete one with an image", ["error", "response_metadata"], "and names `force_absent`"
    ),
]


def seed(client):
    media = "application/vnd.docker.distribution.manifest.v2+json"
    manifest = json.dumps({"schemaVersion": 2, "mediaType": media, "layers": []})
    client("ecr").create_repository(repositoryName="full")
    client("ecr").put_image(repositoryName="full", imageManifest=manifest, imageTag="1")


def observe(client):
    return {"repositories": client("ecr").describe_repositories()["repositories"]}
