"""Look-ups, on replies that neither moto nor the sandbox gives."""

from harness.playbooks import registered_results
from harness.protocols import Reply
from harness.servers import Listener


def test_addresses_without_a_public_ip_are_all_listed(settle, environment, tmp_path):
    addresses = ["203.0.113.1", "203.0.113.2"]
    items = "".join(
        f"<item><allocationId>eipalloc-{number}</allocationId><carrierIp>{ip}</carrierIp></item>"
        for number, ip in enumerate(addresses)
    )
    name = "DescribeAddressesResponse"
    body = f"<{name}><addressesSet>{items}</addressesSet></{name}>".encode()
    with Listener(lambda _: Reply(body=body)) as server:
        task = {"name": "list", "amazon.aws.ec2_eip_info": {"endpoint_url": server.url}}
        found = registered_results([settle, "run"], tmp_path / "list.yml", [task], {}, environment)
    assert [address["carrier_ip"] for address in found["list"]["addresses"]] == addresses
