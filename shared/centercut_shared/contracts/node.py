"""Nodes, as server-mgmt shows them and as they report themselves."""

from datetime import datetime

from centercut_shared.contracts.base import Code, Document, Model


class Node(Model):
    name: str
    url: str
    processing_service: str
    enabled: bool
    available: bool
    threads: int
    last_seen: datetime


class Heartbeat(Document):
    url: str
    processing_service: Code
    instance: int
    owner_id: int
    draining: bool


class NodeChange(Document):
    enabled: bool
