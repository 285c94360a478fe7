"""For each of AWS's protocols: how replies and errors are written, and how a request is parsed."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from email.utils import format_datetime
from urllib.parse import parse_qsl
from xml.etree.ElementTree import canonicalize
from xml.sax.saxutils import escape

from harness.samples import plain

REQUEST_ID = "5f0c2b1e-request"
# Every structure gets one, as it would from an AWS that is newer than the model.
UNKNOWN_MEMBER = "memberOfTomorrow"
SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance"


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=lambda: {"x-amzn-requestid": REQUEST_ID})


def wire_name(shape, default):
    return shape.serialization.get("name", default)


class Json:
    def parse_request(self, body):
        return json.loads(body)

    def reply(self, operation, output):
        shape = operation.output_shape
        return Reply(body=json.dumps(self.value(shape, output) if shape else {}).encode())

    def errors(self, code, message, status):
        bodies = [
            {"__type": code, "message": message},
            {"__type": f"com.amazonaws.service#{code}", "Message": message},
            {"__type": code},
        ]
        return [Reply(status, json.dumps(body).encode()) for body in bodies]

    def value(self, shape, value):
        if shape.type_name == "structure" and not shape.is_document_type:
            fields = {
                wire_name(member, name): self.value(member, value[name]) if name in value else None
                for name, member in shape.members.items()
            }
            return fields if shape.is_tagged_union else fields | {UNKNOWN_MEMBER: [1]}
        if shape.type_name == "list":
            return [self.value(shape.member, item) for item in value]
        if shape.type_name == "map":
            return {key: self.value(shape.value, item) for key, item in value.items()}
        return value.timestamp() if isinstance(value, datetime) else plain(value)


def element(name, content, attributes=""):
    return f"<{name}{attributes}>{content}</{name}>" if content else f"<{name}{attributes}/>"


def xml_text(text):
    return escape(text, {"\r": "&#13;", '"': "&quot;"})


def xml_member(name, shape, value):
    """A structure's member: one element, or one for each item of a flattened list."""
    if shape.serialization.get("flattened"):
        return "".join(xml_member(name, shape.member, item) for item in value)
    attributes = "".join(
        f' xmlns:xsi="{SCHEMA_INSTANCE}" {wire_name(member, key)}="{xml_text(value[key])}"'
        for key, member in getattr(shape, "members", {}).items()
        if member.serialization.get("xmlAttribute") and key in value
    )
    return element(name, xml_content(shape, value), attributes)


def xml_content(shape, value):
    """What goes between a value's tags, with line breaks between elements, as AWS writes it."""
    if shape.type_name == "structure":
        children = [
            xml_member(wire_name(member, name), member, value[name])
            for name, member in shape.members.items()
            if name in value and not member.serialization.get("xmlAttribute")
        ]
        # A flattened list with no items leaves no trace.
        for name, member in shape.members.items():
            if member.serialization.get("flattened") and value.get(name) == []:
                del value[name]
        if not shape.is_tagged_union:
            children.append(element(UNKNOWN_MEMBER, element("item", "1")))
    elif shape.type_name == "list":
        name = wire_name(shape.member, "member")
        children = [element(name, xml_content(shape.member, item)) for item in value]
    elif shape.type_name == "map":
        children = [
            element(
                "entry",
                element(wire_name(shape.key, "key"), xml_text(key))
                + element(wire_name(shape.value, "value"), xml_content(shape.value, item)),
            )
            for key, item in value.items()
        ]
    elif isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    else:
        return xml_text(plain(value)) if isinstance(value, str | bytes) else json.dumps(value)
    return "".join(f"\n  {child}" for child in children)


def xml_document(root, content):
    namespace = ' xmlns="https://example.com/doc/"'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{element(root, content, namespace)}'.encode()


class Query:
    def parse_request(self, body):
        pairs = parse_qsl(body.decode(), keep_blank_values=True, strict_parsing=True)
        return sorted((key, self.number(text)) for key, text in pairs)

    def number(self, text):
        """Python pads an exponent with a zero."""
        return text.replace("e-0", "e-")

    def reply(self, operation, output):
        content = element("ResponseMetadata", element("RequestId", REQUEST_ID))
        if shape := operation.output_shape:
            wrapper = shape.serialization["resultWrapper"]
            content = element(wrapper, xml_content(shape, output)) + content
        return Reply(body=xml_document(f"{operation.name}Response", content))

    def errors(self, code, message, status):
        content = self.error(code, message) + element("RequestId", REQUEST_ID)
        return [Reply(status, xml_document("ErrorResponse", content))]

    def error(self, code, message):
        return element("Error", element("Code", code) + element("Message", xml_text(message)))


class Ec2Query(Query):
    def reply(self, operation, output):
        shape = operation.output_shape
        content = xml_content(shape, output) if shape else element("return", "true")
        content = element("requestId", REQUEST_ID) + content
        return Reply(body=xml_document(f"{operation.name}Response", content))

    def errors(self, code, message, status):
        content = element("Errors", self.error(code, message)) + element("RequestID", REQUEST_ID)
        return [Reply(status, xml_document("Response", content))]


def header_text(value):
    if isinstance(value, datetime):
        return format_datetime(value, usegmt=True)
    return value if isinstance(value, str) else json.dumps(value)


class Rest:
    """Spreads a reply's members over its status, headers and body."""

    def reply(self, operation, output):
        shape, reply, in_body = operation.output_shape, Reply(), {}
        for name, value in output.items():
            member = shape.members[name]
            location, header = member.serialization.get("location"), wire_name(member, name)
            if location == "header":
                reply.headers[header] = header_text(value)
            elif location == "headers":
                reply.headers |= {header + key: text for key, text in value.items()}
            elif location is None:
                in_body[name] = value
        members = shape.members if shape else {}
        for name, member in members.items():
            # With no header of its prefix, a mapping reads as empty.
            if member.serialization.get("location") == "headers":
                output.setdefault(name, {})
            elif member.serialization.get("location") == "statusCode":
                output[name] = reply.status
        if shape and (payload := shape.serialization.get("payload")):
            member = members[payload]
            if member.type_name == "structure":
                reply.body = self.body(operation, member, output.setdefault(payload, {}))
            elif member.type_name == "string":
                reply.body = output.setdefault(payload, "").encode()
            else:
                reply.body = output.setdefault(payload, b"")
        elif any("location" not in member.serialization for member in members.values()):
            given = set(in_body)
            reply.body = self.body(operation, shape, in_body)
            for name in given - in_body.keys():
                del output[name]
        return reply


class RestJson(Rest, Json):
    def parse_request(self, body):
        return json.loads(body) if body else None

    def body(self, _, shape, members):
        return json.dumps(self.value(shape, members)).encode()

    def errors(self, code, message, status):
        reply = Reply(status, json.dumps({"Type": "User", "message": message}).encode())
        reply.headers["x-amzn-errortype"] = f"{code}:http://example.com/doc/"
        return [reply, *super().errors(code, message, status)]


class RestXml(Rest):
    def parse_request(self, body):
        if b"xmlns" not in body:
            return body
        # botocore leaves a carriage return bare, and a parser would drop it.
        return canonicalize(body.decode().replace("\r", "&#13;"))

    def body(self, operation, shape, members):
        return xml_document(f"{operation.name}Result", xml_content(shape, members))

    def errors(self, code, message, status):
        content = element("Code", code) + element("Message", xml_text(message))
        body = element("Error", content + element("RequestId", REQUEST_ID)).encode()
        return [Reply(status, body, {"x-amz-request-id": REQUEST_ID})]


# By botocore's name for the protocol.
PROTOCOLS = {
    "json": Json(),
    "query": Query(),
    "ec2": Ec2Query(),
    "rest-json": RestJson(),
    "rest-xml": RestXml(),
}
