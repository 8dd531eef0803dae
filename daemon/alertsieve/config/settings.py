"""What the configuration file may say."""

import re
import socket
from contextlib import suppress
from typing import Annotated

from msgspec import Meta, field

from alertsieve.config.outputs import Output
from alertsieve.config.sections import Name, Section
from alertsieve.learn.registry import MODELS, SAMPLER_NAMES
from alertsieve.pasted import tidy
from alertsieve_db.queries.filters import network_of

Share = Annotated[float, Meta(ge=0, le=1)]
Budget = Annotated[float, Meta(gt=0, le=0.2)]


class SourceSettings(Section, frozen=True, kw_only=True):
    path: Name
    sensor: Name | None = None
    format: str | None = None
    timezone: str | None = None
    year: int | None = None
    columns: tuple[str, ...] | None = None
    maps: str | None = None
    # The folder that its logs are rotated into, if not their own.
    archive: Name | None = None


class Triage(Section, frozen=True, kw_only=True):
    # A rule file, or a folder of them.
    rules: str | None = None
    audit_share: Share = 0.002
    audit_key: str = ""
    memory_min_alerts: Annotated[int, Meta(ge=1)] = 50
    memory_lasts: str = "30d"
    patterns: bool = True
    pattern_lasts: str = "30d"
    incident_lasts: str = "1d"

    def __post_init__(self) -> None:
        self.check_durations("memory_lasts", "pattern_lasts", "incident_lasts")


class Training(Section, frozen=True, kw_only=True):
    enabled: bool = True
    every: str = "15m"
    # By default, the kind of model that is active, or else XGBoost.
    model: str | None = None
    sampler: str | None = None
    miss_budget: Budget = 0.005
    group_miss_budget: Budget = 0.02
    # The attack types that a model learns to name. By default, all.
    attack_types: tuple[str, ...] = ()
    memory_limit_mb: Annotated[int, Meta(ge=256)] = 3072

    def __post_init__(self) -> None:
        self.check_durations("every")
        self.check_choice("model", (*MODELS, "auto"))
        self.check_choice("sampler", SAMPLER_NAMES)


class Disk(Section, frozen=True, kw_only=True):
    min_free_mb: Annotated[int, Meta(ge=0)] = 256
    # A folder on the disk that the database fills. By default, it is worked out from the database.
    path: Name | None = None


class Retention(Section, frozen=True, kw_only=True):
    keep: str | None = None
    max_size_mb: Annotated[int, Meta(ge=1)] | None = None
    every: str = "1h"

    def __post_init__(self) -> None:
        self.check_durations("keep", "every")

    @property
    def is_on(self) -> bool:
        return self.keep is not None or self.max_size_mb is not None


class Metrics(Section, frozen=True, kw_only=True):
    port: Annotated[int, Meta(ge=1, le=65535)]
    address: Name = "127.0.0.1"


class Config(Section, frozen=True, kw_only=True):
    database: Name | None = None
    # Defaults for every source.
    sensor: Name = field(default_factory=socket.gethostname)
    timezone: str | None = None
    maps: str | None = None
    home_networks: Name | tuple[Name, ...] | None = None
    source: tuple[SourceSettings, ...] = ()
    output: tuple[Output, ...] = ()
    triage: Triage = Triage()
    training: Training = Training()
    disk: Disk = Disk()
    retention: Retention = Retention()
    metrics: Metrics | None = None

    @property
    def home(self) -> tuple[str, ...] | None:
        """The `home_networks`, each in its one spelling. They may be pasted from a sensor's HOME_NET."""
        if self.home_networks is None:
            return None
        given = self.home_networks if isinstance(self.home_networks, str) else ",".join(self.home_networks)
        words = re.findall(r"[^,;\s\[\]]+", tidy(given))
        if not words:
            raise ValueError("`home_networks` names no network: leave it out to have them worked out")
        return tuple(map(_home_network, words))

    def __post_init__(self) -> None:
        _ = self.home
        names = [output.name for output in self.output]
        if doubled := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two outputs have the `name` {doubled[0]!r}: each needs its own")


def _home_network(text: str) -> str:
    with suppress(ValueError):
        if (network := network_of(text)) is not None:
            return str(network)
    raise ValueError(f"`home_networks`: {text!r} is not an address or a network such as 10.0.0.0/8")
