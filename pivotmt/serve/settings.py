"""Where the server listens, and its limits; see conf/server."""

from dataclasses import dataclass, fields

from pivotmt.settings import require


@dataclass(frozen=True)
class ServerSettings:
    host: str
    port: int
    socket_port: int | None
    origins: tuple[str, ...]
    characters: int
    texts: int
    alternatives: int
    body_bytes: int
    queue_characters: int
    connections: int
    batch_seconds: float
    request_seconds: float
    socket_idle_seconds: float
    download_seconds: float
    shutdown_seconds: float

    def __post_init__(self) -> None:
        for field in fields(self):
            key, value = f"server.{field.name}", getattr(self, field.name)
            if field.name.endswith("port"):
                require(0 <= (value or 0) <= 65535, key, value, "from 0 to 65535")
            elif isinstance(value, int | float):
                require(value > 0, key, value, "above 0")
        for origin in self.origins:
            require(origin.count("/") == 2, "each of server.origins", origin, "like https://example.org, with no path")
