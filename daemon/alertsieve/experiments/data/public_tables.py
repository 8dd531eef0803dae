"""What is particular to the papers' public tables."""

from collections.abc import Collection, Sequence
from pathlib import Path

NSL_KDD_HEADER = (*(f"feature_{number}" for number in range(1, 42)), "attack_type", "difficulty")
# With the types that only KDDTest+ has. The originality paper leaves out `land`.
NSL_KDD_FAMILIES = {
    "DoS": ("back", "neptune", "pod", "smurf", "teardrop", "apache2", "mailbomb", "processtable", "udpstorm"),
    "Probe": ("ipsweep", "nmap", "portsweep", "satan", "mscan", "saint"),
}
NSL_KDD_TRAINING_ROWS = 125_973
# CSIC 2012's odd but harmless requests, which the EmSM paper leaves out.
CSIC_UNUSED_TYPE = "anomalous"


def is_nsl_kdd_row(cells: Sequence[str]) -> bool:
    return len(cells) == len(NSL_KDD_HEADER) and cells[1] in ("tcp", "udp", "icmp")


def is_nsl_kdd(columns: Collection[str]) -> bool:
    return list(columns) == list(NSL_KDD_HEADER[:-2])


def nsl_kdd_files(folder: Path) -> tuple[Path, Path] | None:
    """The training and test files, if this is the NSL-KDD folder."""
    training, test = (
        [path for ending in ("csv", "txt") for path in sorted(folder.glob(f"{name}.{ending}*"))]
        for name in ("KDDTrain+", "KDDTest+")
    )
    return (training[0], test[0]) if training and test else None


def is_unsw_nb15(columns: Collection[str]) -> bool:
    return {"sttl", "dttl", "ct_state_ttl", "is_sm_ips_ports"} <= set(columns)


def is_csic(columns: Collection[str]) -> bool:
    return set(columns) == {"method", "path", "query"}
