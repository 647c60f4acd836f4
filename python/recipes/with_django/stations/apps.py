"""Loads the extension into each connection, and indexes the table after each migration."""

from typing import Any

from django.apps import AppConfig
from django.db import connections
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate

import sqlite_lnn


def load_extension(connection: Any, **_: object) -> None:
    sqlite_lnn.load(connection.connection)


def create_dataset(using: str, **_: object) -> None:
    # Most migrations rebuild the table, which drops its triggers. Repeating this restores them.
    if "stations" in connections[using].introspection.table_names():
        with connections[using].cursor() as cursor:
            cursor.execute("SELECT lnn_create('stations')")


class StationsConfig(AppConfig):
    name = "stations"

    def ready(self) -> None:
        connection_created.connect(load_extension)
        post_migrate.connect(create_dataset, sender=self)
