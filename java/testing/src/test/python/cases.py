"""Google's Python client against the emulator, over both of its transports. PythonClientTest runs it."""

import os
import threading
import unittest
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import requests
from google.api_core import exceptions
from google.auth.credentials import AnonymousCredentials
from google.auth.transport.requests import Request
from google.cloud import tasks_v2 as v2
from google.cloud.tasks_v2.services.cloud_tasks import transports
from google.oauth2 import id_token
from google.rpc import code_pb2 as codes

ENDPOINT, CONTROL = os.environ["ENDPOINT"], os.environ["CONTROL"]
LOCATION = "projects/test-project/locations/us-central1"
QUEUE = f"{LOCATION}/queues/q"
ACCOUNT = "caller@test-project.iam.gserviceaccount.com"
RECEIVED = []


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        RECEIVED.append(self)
        self.send_response(500 if self.path == "/fail" else 200)
        self.end_headers()

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


SERVER = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=SERVER.serve_forever, daemon=True).start()
URL = f"http://127.0.0.1:{SERVER.server_port}"


def control(path, **body):
    requests.post(CONTROL + path, json=body).raise_for_status()


def task(id="", url=URL, **request):
    return {"name": id and f"{QUEUE}/tasks/{id}", "http_request": {"url": url, **request}}


def claims(request, audience):
    token = request.headers["Authorization"].removeprefix("Bearer ")
    return id_token.verify_token(token, Request(), audience, certs_url=f"{CONTROL}/certs")


def failures(operation):
    return {index: status.code for index, status in operation.metadata.failed_requests.items()}


class Cases:
    def setUp(self):
        control("/reset")
        RECEIVED.clear()
        self.client.create_queue(parent=LOCATION, queue={"name": QUEUE})
        self.client.pause_queue(name=QUEUE)

    def create(self, task):
        return self.client.create_task(parent=QUEUE, task=task)

    def ids(self):
        return [task.name.split("/")[-1] for task in self.client.list_tasks(parent=QUEUE)]

    def target(self, **target):
        queue = {"name": QUEUE, "http_target": target}
        return self.client.update_queue(queue=queue, update_mask={"paths": ["http_target"]})

    def dispatch(self, time="0s"):
        self.client.resume_queue(name=QUEUE)
        control("/clock/run", by=time)
        return RECEIVED

    def create_batch(self, *tasks, parent=QUEUE, **more):
        singles = [{"parent": parent, "task": task} for task in tasks]
        return self.client.batch_create_tasks({"parent": parent, "requests": singles, **more})

    def delete_batch(self, *ids, **more):
        names = [id if "/" in id else f"{QUEUE}/tasks/{id}" for id in ids]
        return self.client.batch_delete_tasks({"parent": QUEUE, "names": names, **more})

    def assert_bad(self, words, call, *arguments, **named):
        with self.subTest(words), self.assertRaisesRegex(exceptions.BadRequest, words):
            call(*arguments, **named)

    def test_creates_lists_and_deletes(self):
        self.create(task("a", body=b"\x00\xff"))
        self.create(task("b"))
        listed = self.client.list_tasks({"parent": QUEUE, "response_view": "FULL", "page_size": 1})
        self.assertEqual([task.http_request.body for task in listed], [b"\x00\xff", b""])
        self.client.delete_task(name=f"{QUEUE}/tasks/a")
        self.assertEqual(self.ids(), ["b"])
        self.assertEqual([queue.name for queue in self.client.list_queues(parent=LOCATION)], [QUEUE])
        self.client.delete_queue(name=QUEUE)
        self.assertRaises(exceptions.NotFound, self.client.get_queue, name=QUEUE)

    def test_an_update_without_a_mask_replaces_everything_but_the_state(self):
        # Over REST, the Java client cannot leave the mask out.
        self.client.update_queue(queue={"name": QUEUE, "retry_config": {"max_attempts": 4}})
        queue = self.client.update_queue(queue={"name": QUEUE, "rate_limits": {"max_concurrent_dispatches": 3}})
        self.assertEqual((queue.rate_limits.max_concurrent_dispatches, queue.retry_config.max_attempts), (3, 100))
        self.assertEqual(queue.state.name, "PAUSED")

    def test_a_tasks_retry_config_is_filled_in_checked_and_beats_the_queues(self):
        own = {"max_attempts": 3, "min_backoff": timedelta(minutes=10)}
        stored = self.create({**task(url=f"{URL}/fail"), "retry_config": own}).retry_config
        self.assertEqual(stored, v2.RetryConfig(**own, max_backoff=timedelta(hours=1), max_doublings=16))
        self.assertEqual(len(self.dispatch("29m")), 2)
        self.assertEqual(len(self.dispatch("1d")), 3)
        for wrong in (
            {"max_attempts": -2},
            {"max_doublings": -1},
            {"min_backoff": timedelta(seconds=-1)},
            {"min_backoff": timedelta(hours=2)},
            {"max_retry_duration": timedelta(seconds=30.9)},
        ):
            self.assert_bad(r"RetryConfig\.", self.create, {**task(), "retry_config": wrong})

    def test_an_http_target_overrides_older_tasks_at_dispatch(self):
        self.create(task(url="https://handler.test/old?a=1", body=b"b", headers={"X-Own": "task"}))
        self.target(
            uri_override={
                "scheme": "HTTP",
                "host": "localhost",
                "port": SERVER.server_port,
                "path_override": {"path": "/new"},
                "query_override": {"query_params": "b=2"},
            },
            http_method="PUT",
            header_overrides=[{"header": {"key": "x-own", "value": "queue"}}],
            oidc_token={"service_account_email": ACCOUNT},
        )
        [request] = self.dispatch()
        self.assertEqual((request.command, request.path, request.body), ("PUT", "/new?b=2", b"b"))
        self.assertEqual(request.headers.get_all("X-Own"), ["queue"])
        self.assertNotIn("Authorization", request.headers)

    def test_if_not_exists_adds_no_query_and_get_over_a_body_fails_the_attempt(self):
        uri = {"query_override": {"query_params": "b=2"}, "uri_override_enforce_mode": "IF_NOT_EXISTS"}
        self.target(uri_override=uri, http_method="GET")
        self.create(task(url=f"{URL}/kept"))
        with_body = self.create(task(body=b"b"))
        self.assertEqual([(it.command, it.path) for it in self.dispatch()], [("GET", "/kept")])
        failed = self.client.get_task(name=with_body.name)
        self.assertGreaterEqual(failed.dispatch_count, 1)
        self.assertEqual(failed.last_attempt.response_status.code, codes.UNKNOWN)

    def test_the_queues_token_replaces_the_tasks_at_creation_and_verifies(self):
        self.target(oidc_token={"service_account_email": ACCOUNT, "audience": "queue"})
        created = self.create(task(oauth_token={"service_account_email": "own@a.test"}))
        self.assertEqual(created.http_request.oidc_token.audience, "queue")
        [request] = self.dispatch()
        self.assertEqual(claims(request, "queue")["email"], ACCOUNT)
        self.assertRaisesRegex(ValueError, "audience", claims, request, "another")

    def test_a_wrong_http_target_is_refused(self):
        uris = [{}, {"port": -1}, {"scheme": 9}, {"uri_override_enforce_mode": 9}]
        uris += [{"host": host} for host in ("", "http://a.test", "a.test:80", "a.test/b")]
        for uri in uris:
            self.assert_bad("HttpTarget", self.target, uri_override=uri)
        for name in ("", "A:B", "host", "Via", "X-Google-A", "User-Agent", "X-CloudTasks-Own"):
            self.assert_bad("HttpTarget", self.target, header_overrides=[{"header": {"key": name}}])
        self.assert_bad("HttpTarget", self.target, http_method=99)
        self.assert_bad("must be set", self.target, oauth_token={"scope": "s"})
        self.assert_bad("invalid argument", self.target, oidc_token={"service_account_email": "a"})

    def test_a_mask_and_a_filter_reach_into_the_target_and_routing_ousts_it(self):
        self.target(uri_override={"host": "a.test"}, header_overrides=[{"header": {"key": "X-A"}}])
        change = {"name": QUEUE, "http_target": {"uri_override": {"port": 8}}}
        paths = ["http_target.uri_override.port"]
        updated = self.client.update_queue(queue=change, update_mask={"paths": paths})
        self.assertEqual(updated.http_target.uri_override, v2.UriOverride(host="a.test", port=8))
        for key, count in ("x-a", 1), ("x-b", 0):
            request = {"parent": LOCATION, "filter": f"http_target.header_overrides.header.key: {key}"}
            self.assertEqual(len(list(self.client.list_queues(request))), count)

        change = {"name": QUEUE, "app_engine_routing_override": {"service": "s"}}
        routed = self.client.update_queue(queue=change, update_mask={"paths": ["app_engine_routing_override"]})
        self.assertEqual(routed.app_engine_routing_override.host, "s.test-project.appspot.com")
        self.assertNotIn("http_target", routed)

    def test_a_batch_creates_what_it_can_and_lists_it_in_order_and_in_each_view(self):
        self.create(task("taken"))
        tasks = [task("a", body=b"x"), task(url="ftp://a"), task("taken"), task("b", body=b"y")]
        singles = [{"parent": QUEUE, "task": task} for task in tasks]
        singles[3]["response_view"] = "FULL"
        batch = self.client.batch_create_tasks({"parent": QUEUE, "requests": singles})
        self.assertTrue(batch.operation.done)
        self.assertRegex(batch.operation.name, f"^{LOCATION}/operations/[^/]+$")
        self.assertEqual(batch.metadata.state.name, "PARTIALLY_SUCCEEDED")
        self.assertEqual(failures(batch), {1: codes.INVALID_ARGUMENT, 2: codes.ALREADY_EXISTS})
        self.assertEqual([task.http_request.body for task in batch.result().tasks], [b"", b"y"])
        self.assertEqual(self.ids(), ["taken", "a", "b"])
        self.assertEqual(self.create_batch(*[task()] * 100).metadata.state.name, "SUCCEEDED")

    def test_a_batch_that_creates_nothing_is_ok_unless_all_are_duplicates(self):
        invalid, homeless = self.create_batch(task(url="")), self.create_batch(task(), parent=QUEUE + "x")
        for batch, code in (invalid, codes.INVALID_ARGUMENT), (homeless, codes.NOT_FOUND):
            self.assertEqual((batch.metadata.state.name, failures(batch)), ("FAILED", {0: code}))
            self.assertIsNone(batch.operation.WhichOneof("result"))
        self.create(task("a"))
        self.assertRaises(exceptions.Conflict, self.create_batch, task("a"))

    def test_a_malformed_batch_is_refused_whole(self):
        self.assert_bad("1 to 100 ", self.create_batch)
        self.assert_bad("1 to 100 ", self.create_batch, *[task()] * 101)
        self.assert_bad("Task ID", self.create_batch, task(), task("a b"))
        self.assert_bad("Duplicate task name", self.create_batch, task("a"), task("a"))
        for parent in "", QUEUE + "x":
            batch = {"parent": QUEUE, "requests": [{"parent": parent, "task": task()}]}
            self.assert_bad("same queue", self.client.batch_create_tasks, batch)
        self.assert_bad("1 to 1000 ", self.delete_batch)
        self.assert_bad("1 to 1000 ", self.delete_batch, *["a"] * 1001)
        self.assertEqual(self.ids(), [])

    def test_a_request_id_names_the_operation_once_and_get_operation_repeats_it(self):
        batch = self.create_batch(task("a"), request_id="once")
        again = self.client.get_operation({"name": f"{LOCATION}/operations/once"})
        self.assertEqual(again, batch.operation)
        self.assert_bad("Duplicate operation id", self.create_batch, task("b"), request_id="once")
        self.assert_bad("Duplicate operation id", self.delete_batch, "a", request_id="once")
        self.assertEqual(self.ids(), ["a"])
        self.assertRaises(exceptions.NotFound, self.client.get_operation, {"name": f"{LOCATION}/operations/no"})

    def test_a_batch_deletes_what_it_can(self):
        self.create_batch(task("a"), task("b"), task("c"))
        self.assertEqual(self.delete_batch("a", "a").metadata.state.name, "SUCCEEDED")
        some = self.delete_batch("a", "b", "x y", f"{QUEUE}x/tasks/c")
        self.assertEqual(some.metadata.state.name, "PARTIALLY_SUCCEEDED")
        self.assertEqual(failures(some), {0: codes.NOT_FOUND, 2: codes.INVALID_ARGUMENT, 3: codes.INVALID_ARGUMENT})
        self.assertEqual(some.operation.WhichOneof("result"), "response")
        none = self.delete_batch("b")
        self.assertEqual((none.metadata.state.name, none.operation.error.code), ("PARTIALLY_SUCCEEDED", codes.ABORTED))
        self.assertEqual(self.ids(), ["c"])

    def test_a_batch_meets_faults(self):
        control("/faults", method="BatchCreateTasks", queue=QUEUE, status="RESOURCE_EXHAUSTED")
        self.assertRaises(exceptions.TooManyRequests, self.create_batch, task())

    def test_a_cmek_config_is_stored(self):
        name, key = f"{LOCATION}/cmekConfig", f"{LOCATION}/keyRings/r/cryptoKeys/k"
        self.assertEqual(self.client.get_cmek_config(name=name), v2.CmekConfig(name=name))
        self.client.update_cmek_config(cmek_config={"name": name, "kms_key": key})
        self.assertEqual(self.client.get_cmek_config(name=name).kms_key, key)
        self.assert_bad("kmsKey", self.client.update_cmek_config, cmek_config={"name": name, "kms_key": "k"})


class OverGrpc(Cases, unittest.TestCase):
    client = v2.CloudTasksClient(transport=transports.CloudTasksGrpcTransport(channel=grpc.insecure_channel(ENDPOINT)))

    def test_other_operation_calls_are_refused(self):
        cancel = self.client.transport.operations_client.cancel_operation
        self.assertRaises(exceptions.PermissionDenied, cancel, f"{LOCATION}/operations/a")


class OverRest(Cases, unittest.TestCase):
    client = v2.CloudTasksClient(
        transport=transports.CloudTasksRestTransport(host=ENDPOINT, url_scheme="http", credentials=AnonymousCredentials())
    )


unittest.main()
