"""Rewrites descriptors.bin, the schema of the v2 API, from Google's Python client (Apache-2.0).

Run it with the packages of java/testing/src/test/python/requirements.txt installed.
"""

from pathlib import Path

from google.cloud import tasks_v2
from google.iam.v1 import iam_policy_pb2
from google.longrunning import operations_proto_pb2
from google.protobuf import descriptor, descriptor_pb2, empty_pb2
from google.rpc import error_details_pb2

FILES = descriptor_pb2.FileDescriptorSet()


def strip_options(message: descriptor_pb2.DescriptorProto) -> None:
    if not message.options.map_entry:
        message.ClearField("options")
    for field in message.field:
        field.ClearField("options")
    for nested in message.nested_type:
        strip_options(nested)


def holds_only_options(name: str) -> bool:
    return name.startswith("google/api/") or name == "google/protobuf/descriptor.proto"


def add(file: descriptor.FileDescriptor) -> None:
    if any(known.name == file.name for known in FILES.file):
        return
    imports = [other for other in file.dependencies if not holds_only_options(other.name)]
    for other in imports:
        add(other)
    copy = FILES.file.add()
    file.CopyToProto(copy)
    copy.dependency[:] = [other.name for other in imports]
    for unused in ("options", "service", "extension"):
        copy.ClearField(unused)
    for message in copy.message_type:
        strip_options(message)


add(tasks_v2.CreateTaskRequest.pb().DESCRIPTOR.file)
for module in (iam_policy_pb2, operations_proto_pb2, empty_pb2, error_details_pb2):
    add(module.DESCRIPTOR)
Path(__file__).with_suffix(".bin").write_bytes(FILES.SerializeToString(deterministic=True))
