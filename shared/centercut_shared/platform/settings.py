"""Settings of a service process, read from `CENTERCUT_*` environment variables."""

from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

import tzlocal
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from centercut_shared.platform.database_url import DatabaseUrl
from centercut_shared.platform.sign_in.settings import SignInSettings


class Settings(BaseSettings, SignInSettings):
    # A validation error must not print the other variables: they hold passwords.
    model_config = SettingsConfigDict(
        env_prefix="CENTERCUT_", env_ignore_empty=True, hide_input_in_errors=True
    )

    database_url: SecretStr = Field(
        description="PostgreSQL 15 or later in UTF8, as postgresql://user:password@host/name. It may list "
        "several hosts."
    )
    token: SecretStr = Field(
        min_length=1, description="The root token. The services also use it among themselves."
    )
    url: str = Field(default="http://127.0.0.1:8080", description="The API's base URL.")
    public_url: str | None = Field(
        default=None,
        description="Where people reach centercut, if that is not CENTERCUT_URL. Links in messages begin "
        "with it.",
    )
    time_zone: ZoneInfo = Field(
        default_factory=tzlocal.get_localzone,
        description='What "today" means. By default, it is the machine\'s.',
    )
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = Field(
        default="INFO", description="How much is logged."
    )
    prepared_statements: bool = Field(
        default=True, description="Set this to false behind PgBouncer in transaction mode."
    )
    restored: str | None = Field(
        default=None,
        description="Any new value says that the database was restored, and holds all unfinished work.",
    )
    lease_s: float = Field(
        default=10,
        ge=1,
        description="After so many seconds of silence, a process's work is taken from it. It must be the "
        "same on every process.",
    )
    node_grace_s: float = Field(
        default=60,
        ge=0,
        description="For how many seconds after SIGTERM a node waits for a database that is away.",
    )
    no_node_patience_s: float = Field(
        default=60, gt=0, description="For how many seconds a run waits when no node is available."
    )
    scripts_dir: Path | None = Field(
        default=None, description="The folder of the batch jobs' scripts. Without it, no script runs."
    )
    max_batch_jobs: int = Field(
        default=200,
        ge=1,
        description="The most batch jobs that one replica runs at a time. Further ones wait.",
    )
    batch_grace_s: float = Field(
        default=30, ge=0, description="How many seconds running batch jobs get to finish after SIGTERM."
    )
    max_upload_bytes: int = Field(
        default=4 * 2**30, ge=1, description="The size of the largest file, also after unpacking."
    )
    retention_days: float | None = Field(
        default=None,
        gt=0,
        le=36_500,
        description="Finished files are purged, and batch jobs' output is cleared, after so many days. By "
        "default, all is kept.",
    )

    expected_nodes: list[str] = Field(
        default_factory=list,
        description="The URLs of the nodes that /readyz waits for. `centercut up` sets this.",
    )

    kubernetes_namespace: str | None = Field(
        default=None,
        description="The namespace of the nodes' pods for server-mgmt, and of Kubernetes Jobs for "
        "main-service.",
    )
    kubernetes_pod_selector: str | None = Field(
        default=None, description="The label selector of the nodes' pods, which server-mgmt watches."
    )
    kubernetes_job_pod: dict[str, Any] = Field(
        default_factory=dict, description="The pod template of Kubernetes Jobs, as JSON."
    )

    node_name: str | None = Field(default=None, description="A node's name. By default, it is the host's.")
    node_url: str | None = Field(
        default=None,
        description="Where main-service reaches a node. By default, it is the node's own address.",
    )
    processing_service: str = Field(default="default", description="The code that a node serves.")

    @field_validator("database_url")
    @classmethod
    def _can_be_used(cls, url: SecretStr) -> SecretStr:
        DatabaseUrl(url.get_secret_value())
        return url

    @property
    def admin_url(self) -> str:
        return f"{(self.public_url or self.url).rstrip('/')}/admin"

    def today(self) -> date:
        return datetime.now(self.time_zone).date()
