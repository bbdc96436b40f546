"""Writes the tests' records with Confluent's client and serializers."""

import json
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import grpc_tools.protoc
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    NewPartitions,
    NewTopic,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from serve_lines import serve

CLIENT = {"bootstrap.servers": sys.argv[1], "log_level": 0}
registry = SchemaRegistryClient({"url": sys.argv[2]})
admin = AdminClient(CLIENT)
producers = {}


def wait(futures: dict) -> None:
    for future in futures.values():
        future.result()


def await_partitions(topic: str, count: int) -> None:
    while len(admin.list_topics(topic, timeout=30).topics[topic].partitions) != count:
        time.sleep(0.02)


def create_topic(topic: str, partitions: int = 1, config: dict | None = None) -> None:
    settings = {name: str(value) for name, value in (config or {}).items()}
    wait(admin.create_topics([NewTopic(topic, partitions, config=settings)]))
    await_partitions(topic, partitions)


def replicas(topic: str) -> list:
    """By partition. It is empty while no broker answers."""
    try:
        partitions = admin.list_topics(topic, timeout=2).topics[topic].partitions
    except KafkaException:
        return []
    return [{"leader": found.leader, "inSync": found.isrs} for _, found in sorted(partitions.items())]


def add_partitions(topic: str, partitions: int) -> None:
    wait(admin.create_partitions([NewPartitions(topic, partitions)]))
    await_partitions(topic, partitions)
    producers.clear()


def delete_topic(topic: str) -> None:
    wait(admin.delete_topics([topic]))
    await_partitions(topic, 0)
    producers.clear()


def delete_records(topic: str, before: int) -> None:
    wait(admin.delete_records([TopicPartition(topic, 0, before)]))


def add_scram_user(username: str, password: str) -> None:
    credential = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
    wait(admin.alter_user_scram_credentials([UserScramCredentialUpsertion(username, credential, password.encode())]))


def message_class(files: dict, name: str) -> type:
    """Compiles `.proto` texts with protoc. The last is the one that has the message."""
    includes = [Path(grpc_tools.__file__).parent / "_proto", Path(grpc_tools.__file__).parent.parent]
    with tempfile.TemporaryDirectory() as folder:
        for file, text in files.items():
            Path(folder, file).write_text(text)
        output = Path(folder, "set")
        options = [f"-I{folder}", *(f"-I{path}" for path in includes), "--include_imports", f"-o{output}"]
        assert grpc_tools.protoc.main(["protoc", *options, list(files)[-1]]) == 0
        pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file:
            pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def serializer_of(spec: dict | None) -> Callable:
    if spec is None:
        return lambda value, _: value if value is None or isinstance(value, str | bytes) else json.dumps(value)
    conf = {"schema.id.serializer": header_schema_id_serializer} if spec.get("idInHeader") else {}
    if "protobuf" in spec:
        message = message_class(spec["protobuf"], spec["message"])
        serialize = ProtobufSerializer(message, registry, {"use.deprecated.format": False, **conf})
        return lambda value, context: serialize(
            json_format.ParseDict(value, message(), descriptor_pool=message.DESCRIPTOR.file.pool), context
        )
    kind, key = ("AVRO", "avro") if "avro" in spec else ("JSON", "json")
    references = []
    for name, part in spec.get("references", {}).items():
        registered = registry.register_schema_full_response(name, Schema(json.dumps(part), kind))
        references.append(SchemaReference(name, name, registered.version))
    schema = Schema(json.dumps(spec[key]), kind, references)
    return (
        AvroSerializer(registry, schema, conf=conf) if kind == "AVRO" else JSONSerializer(schema, registry, conf=conf)
    )


def send(
    topic: str, records: list, schemas: dict | None = None, config: dict | None = None, transaction: str | None = None
) -> None:
    """A record names its value's `schema` and its `keySchema`. Without one, it is text, bytes or plain JSON."""
    serializers = {name: serializer_of(spec) for name, spec in {None: None, **(schemas or {})}.items()}
    settings = {
        **CLIENT,
        "linger.ms": 100,
        # With several brokers, a send is tried again when a leader changes.
        "enable.idempotence": "," in sys.argv[1] or bool(transaction),
        **(config or {}),
        **({"transactional.id": str(uuid.uuid4())} if transaction else {}),
    }
    name = json.dumps(settings)
    producer = producers[name] = producers[name] if name in producers else Producer(settings)
    if transaction:
        producer.init_transactions()
        producer.begin_transaction()
    failures = []
    for record in records:
        key = serializers[record.get("keySchema")](record.get("key"), SerializationContext(topic, MessageField.KEY))
        context = SerializationContext(topic, MessageField.VALUE, dict(record.get("headers", {})))
        value = serializers[record.get("schema")](record["value"], context)
        producer.produce(
            topic,
            value,
            key,
            partition=record.get("partition", 0),
            headers=context.headers,
            timestamp=record.get("timestamp", 0),
            on_delivery=lambda error, _: error and failures.append(error),
        )
    assert producer.flush(60) == 0
    assert not failures, failures
    if transaction in ("commit", "abort"):
        getattr(producer, f"{transaction}_transaction")()
    elif transaction:
        producers["open"] = producer


def commit_open_transaction() -> None:
    producers.pop("open").commit_transaction()


def read(topic: str) -> list:
    consumer = Consumer(
        {**CLIENT, "group.id": str(uuid.uuid4()), "enable.partition.eof": True, "fetch.wait.max.ms": 10}
    )
    consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
    found = []
    while not (message := consumer.poll(30)).error():
        headers = {name: value and value.decode() for name, value in message.headers() or []}
        found.append(
            {
                "key": message.key() and message.key().decode(),
                "value": (message.value() or b"").decode("latin1"),
                "headers": headers,
            }
        )
    consumer.close()
    return found


def occupy_group(group: str, topic: str, release: bool = False) -> None:
    """Keeps an ordinary consumer in the group, as a live connector would."""
    if release:
        producers.pop(group).close()
        return
    consumer = producers[group] = Consumer({**CLIENT, "group.id": group, "enable.auto.commit": False})
    consumer.subscribe([topic])
    while not consumer.assignment():
        consumer.poll(0.05)


def committed(group: str, topic: str) -> dict:
    consumer = Consumer({**CLIENT, "group.id": group})
    [found] = consumer.committed([TopicPartition(topic, 0)])
    consumer.close()
    return {"offset": found.offset, "metadata": found.metadata}


def commit_offset(group: str, topic: str, offset: int, metadata: str = "") -> None:
    consumer = Consumer({**CLIENT, "group.id": group})
    consumer.commit(offsets=[TopicPartition(topic, 0, offset, metadata)], asynchronous=False)
    consumer.close()


def send_many(topic: str, count: int, partitions: int, avro: dict | None = None) -> None:
    """The benchmark's records, of ten fields."""
    serialize = serializer_of(avro and {"avro": avro})
    context = SerializationContext(topic, MessageField.VALUE)
    producer = Producer({**CLIENT, "linger.ms": 50, "queue.buffering.max.messages": count + 1})
    for n in range(count):
        value = {
            "id": n,
            "user_id": n * 7919 % 100_003,
            "session": f"{n * 2654435761 % 2**64:016x}",
            "kind": ("view", "click", "cart", "buy")[n % 4],
            "page": f"/products/{n * 31 % 5000}",
            "country": ("DE", "US", "JP", "BR", "IN")[n % 5],
            "amount": n * 37 % 100_000 / 100 + 0.005,
            "quantity": n % 9,
            "is_new": n % 3 == 0,
            "at": 1_767_225_600_000 + n,
        }
        producer.produce(topic, serialize(value, context), partition=n % partitions)
    assert producer.flush(120) == 0


serve(
    create_topic,
    add_partitions,
    delete_topic,
    delete_records,
    add_scram_user,
    send,
    send_many,
    read,
    occupy_group,
    commit_offset,
    committed,
    replicas,
    commit_open_transaction,
)
