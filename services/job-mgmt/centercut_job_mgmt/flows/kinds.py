"""Chains and triggers as kinds of definition."""

from datetime import datetime

from sqlalchemy import DateTime, FetchedValue, Text
from sqlmodel import Field

from centercut_job_mgmt.definitions.kinds import BATCH_JOBS, JOBS, DefinitionKind
from centercut_job_mgmt.definitions.tables import DefinitionRow
from centercut_shared.contracts.chain import TargetKind


class ChainRow(DefinitionRow, table=True):
    __tablename__ = "chains"

    id: str = Field(primary_key=True, sa_type=Text)


class TriggerRow(DefinitionRow, table=True):
    __tablename__ = "triggers"

    target: str = Field(primary_key=True, sa_type=Text)
    made_at: datetime = Field(
        default=None, sa_type=DateTime(timezone=True), sa_column_kwargs={"server_default": FetchedValue()}
    )


CHAINS = DefinitionKind("chains", "chain", ChainRow)
TRIGGERS = DefinitionKind("triggers", "trigger", TriggerRow)
TARGET_KINDS: dict[TargetKind, DefinitionKind] = {"job": JOBS, "batch": BATCH_JOBS, "chain": CHAINS}
