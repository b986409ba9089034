"""The tables of `study.db`. A change here needs a migration. Times are Unix seconds."""

from enum import StrEnum

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
)

from covote.core import no_answers

CONFIDENCES = ("low", "medium", "high")
SLIDER_TOP = 100  # A slider's confidence is stored as a whole number from 0 to this.
# Labels that name no class.
CANT_TELL, NONE_OF_THESE = ABSTENTIONS = no_answers.ABSTENTIONS
TIMED_OUT = ""


class Stage(StrEnum):
    ARRIVED = "arrived"
    DECLINED = "declined"
    CONSENTED = "consented"  # at the instructions or the check
    FAILED = "failed"
    WORKING = "working"
    FINISHED = "finished"  # every answer is stored; the closing questions are optional
    WITHDRAWN = "withdrawn"


class Asked(StrEnum):
    """Why an adaptive study dealt a trial."""

    PRIORITY = "priority"
    AUDIT = "audit"  # for its priority too, by a model that is not told its gold
    GOLD = "gold"
    RANDOM = "random"  # in place of gold, where that is scarce
    BALANCED = "balanced"  # for want of priorities


class Listing(StrEnum):
    """Of an entry that the service has not confirmed."""

    UNCONFIRMED = "unconfirmed"  # it could not be asked
    UNLISTED = "unlisted"  # it knows of no such person


class SeenBefore(StrEnum):
    """Whether a trial's picture was on the person's screen before the showing they answered."""

    NO = "no"
    MAYBE = "maybe"  # another browser had loaded it
    YES = "yes"


UNDER_WAY = (Stage.ARRIVED, Stage.CONSENTED, Stage.WORKING)

metadata = MetaData()

# Every release must be able to read this table, to name the release that wrote the study.
facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# No true class is stored here, so no route of the server can give one away.
items = Table(
    "items",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False, unique=True),
    Column("image", Text, nullable=False),
    Column("condition", Text, nullable=False),
    Column("file", Text, nullable=False),
    Column("digest", Text, nullable=False),
)

participants = Table(
    "participants",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("test_run", Boolean, nullable=False),
    Column("worker_id", Text),  # the recruiter's; none for a visitor by open link
    Column("worker_hash", Text, nullable=False, unique=True),
    Column("pseudonym", Text, nullable=False, unique=True),
    Column("token", Text, nullable=False, unique=True),
    Column("completion_code", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("share", Integer, key="slot"),
    Column("holds_until", Double, nullable=False),
    Column("check_attempts", Integer, nullable=False, default=0),
    Column("answered", Integer, nullable=False, default=0),
    Column("closing_answers", JSON(none_as_null=True)),
    Column("excluded_for", Text),
    Column("arrived_at", Double, nullable=False),
    Column("consented_at", Double),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("withdrawn_at", Double),
    Column("terms", JSON(none_as_null=True)),  # the pay that they consented to
    Column("most_owed", Integer, nullable=False, server_default="0"),  # cents, for the budget
    Column("handed_in_as", Text),  # the one submission that they were sent back to complete
    Column("seen_at", Double, nullable=False, server_default="0"),
    Column("erased_at", Double),
    Column("folded_hash", Text),  # of their id, whatever its letter case
    Column("entered_as", Text),  # the service's id for their submission, which only they know
    Column("listing", Text),
    Column("browser", Text),  # the random tag of the one that they used last
    # Whether their browser holds a passing key: until their last page, and not before format 0005.
    Column("holds_key", Boolean, nullable=False, server_default=false()),
    Column("check_labels", JSON(none_as_null=True)),  # of the open attempt
    Column("in_team", Boolean, nullable=False, server_default=false()),
    Column("group_name", Text, key="group"),  # that of the slot whose trials they were dealt
    Column("practised", Integer, nullable=False, server_default="0"),
    Column("catches", JSON(none_as_null=True)),  # whether each catch trial so far was right
    Index("participants_by_folded_hash", "folded_hash"),
    Index("participants_by_share", "test_run", "slot"),
    Index("participants_by_stage", "test_run", "stage"),
)

# A slot is one finisher's items. Real participants and test runs each have a full set.
# "share" is its stored name.
slots = Table(
    "shares",
    metadata,
    Column("test_run", Boolean, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("item_ids", JSON, nullable=False),
    Column("holder_id", ForeignKey("participants.id")),
    Column("group_name", Text, key="group"),
    Index("shares_by_holder", "holder_id", "test_run", "number"),
)

trials = Table(
    "trials",
    metadata,
    Column("participant_id", ForeignKey("participants.id"), primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("item_id", ForeignKey("items.id"), nullable=False),
    Column("label", Text),
    Column("confidence", Text),
    Column("choice_ms", Integer),
    Column("rating_ms", Integer),
    Column("away_ms", Integer),
    Column("answered_at", Double),
    Column("asked", Text),  # none in a balanced study
    Column("seen_before", Text),  # none for an answer from before format 0005
    Column("size_px", Integer),
    Column("device", Text),
    Column("shown_by", Text),  # the random tag of the page that had a timed picture's one showing
    Column("exposure_ms", Double),
    Column("exposure_frames", Integer),
    Column("frame_ms", Double),
    Column("final_label", Text),  # after advice
    Column("final_confidence", Text),
    Column("final_ms", Integer),
    sqlite_with_rowid=False,
)

# Each advisor's top class for each item.
advice = Table(
    "advice",
    metadata,
    Column("advisor", Text, primary_key=True),
    Column("item_id", ForeignKey("items.id"), primary_key=True),
    Column("label", Text, nullable=False),
    Column("probability", Double, nullable=False),
)

# Two queues, of which the probes fill the share of trials that is set aside for gold.
priorities = Table(
    "priorities",
    metadata,
    Column("test_run", Boolean, primary_key=True),
    Column("probe", Boolean, primary_key=True),
    Column("item_id", ForeignKey("items.id"), primary_key=True),
    Column("asked", Text, nullable=False),
    Column("gain", Double, nullable=False),
    Column("decay", Double, nullable=False),  # of the gain, each time that the item is dealt
    Column("room", Integer, nullable=False),  # how often it may still be dealt
    Index("priorities_by_gain", "test_run", "probe", "gain"),
)

# An adaptive study's accuracy, as it was estimated along the way.
estimates = Table(
    "estimates",
    metadata,
    Column("test_run", Boolean, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("votes", Integer, nullable=False),
    Column("cents", Integer, nullable=False),
    Column("mean", Double, nullable=False),
    Column("low", Double, nullable=False),
    Column("high", Double, nullable=False),
    Column("audited", Integer, nullable=False),
)

# An offer of places, or a set of links. `asked_at` with no `remote_id` means a lost reply.
postings = Table(
    "postings",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("places", Integer, nullable=False),
    Column("reward", Integer, nullable=False),
    Column("only_for", Text),
    Column("asked_at", Double),
    Column("remote_id", Text),
)

# Triggers refuse any change to a row.
ledger = Table(
    "ledger",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("worker_hash", Text, nullable=False),
    Column("worker_id", Text, nullable=False),
    Column("event", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("reference", Text, nullable=False),
    Column("submission", Text, nullable=False),
    Column("cents", Integer, nullable=False),
    Column("fee", Integer, nullable=False),
    Column("currency", Text, nullable=False),
    Column("note", Text, nullable=False),
    Index("ledger_by_worker", "worker_hash", "id"),
)

# Workers of the study that this one was copied from.
barred = Table("barred", metadata, Column("worker_hash", Text, primary_key=True))
