"""Until its callers have switched."""

from evaluation.values import OPTIONS as OPTIONS
from harnesses.kinds import SECONDS as SECONDS
from harnesses.kinds import SWITCH as SWITCH
from harnesses.kinds import Kind as Kind
from harnesses.kinds import choice as choice
from harnesses.kinds import count as count
from harnesses.kinds import number as number
from harnesses.kinds import optional as optional
from harnesses.kinds import repeated as repeated
from harnesses.kinds import text as text
from harnesses.kinds import text_or_code as text_or_code
