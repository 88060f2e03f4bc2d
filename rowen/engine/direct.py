"""Keeping Prefect's calls to an API on this machine, and its password, away from any proxy.

Prefect has no setting for this. `NO_PROXY` is not enough, since httpx sets up every proxy that the
environment names, and fails on a SOCKS one; and the models, git and `gh` still need those names.
"""

from typing import Any

from prefect._internal import websockets
from prefect.client.base import PrefectHttpxAsyncClient, PrefectHttpxSyncClient

from rowen.models.network import is_on_this_machine


def bypass_proxies() -> None:
    _bypass_in(PrefectHttpxSyncClient)
    _bypass_in(PrefectHttpxAsyncClient)
    _bypass_in_sockets(websockets)


def _bypass_in(client: Any) -> None:
    initialise = client.__init__

    def direct(self: object, *args: Any, **options: Any) -> None:
        if is_on_this_machine(str(options.get("base_url", ""))):
            options["trust_env"] = False
        initialise(self, *args, **options)

    client.__init__ = direct


def _bypass_in_sockets(module: Any) -> None:
    connect = module.connect

    def direct(uri: str, **options: Any) -> Any:
        if is_on_this_machine(uri):
            options["proxy"] = None
        return connect(uri, **options)

    module.connect = direct
