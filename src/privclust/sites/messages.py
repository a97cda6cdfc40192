"""What a site and the coordinator say to each other."""

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from privclust.sites.keys import HEX_KEY, is_signed
from privclust.sites.study import Study

MOST_BYTES = 64 * 10**6
"""In a message to a site."""
MOST_ROUNDS = 1000


class Message(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", ser_json_bytes="base64", val_json_bytes="base64"
    )


class Hello(Message):
    nonce: str = Field(pattern=HEX_KEY)
    """An X25519 public key that the site made for this run alone."""
    signature: str = Field(max_length=128)

    def is_from(self, site: str, study: Study) -> bool:
        words = "hello", study.fingerprint, site, self.nonce
        return is_signed(study.keys[site], self.signature, *words)


class RoundRequest(Message):
    roster: dict[str, Hello]
    number: NonNegativeInt = Field(lt=MOST_ROUNDS)
    questions: str


class Reply(Message):
    number: NonNegativeInt
    masked: bytes
    """The site's noisy tallies plus its masks, as little-endian integers of 64 bits."""


class Report(Message):
    """All that a site ever sends. It asks for the next task."""

    hello: Hello
    reply: Reply | None = None
    finished: bool = False


class Task(Message):
    """At most one of these is given."""

    waiting: list[str] = Field(default_factory=list)
    request: RoundRequest | None = None
    release: str | None = None
    failure: str | None = None
