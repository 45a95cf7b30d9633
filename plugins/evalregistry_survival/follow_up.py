"""The rows in the order of their times, and the chance of being still uncensored at each."""

import functools

import attrs
import numpy as np

import evalregistry as er


def time_keys(time: er.Array, is_event: er.Array) -> er.Array:
    """Whole numbers that order the rows by time, with an event before a censoring at its time."""
    # The bits of floats from 0 up sort as the floats do. The shift drops the sign of -0.0.
    keys = np.ascontiguousarray(time).view(np.uint64) << np.uint64(1)
    keys |= ~is_event
    return keys


@attrs.frozen(eq=False)
class FollowUp:
    """Columns in the order of `time_keys`."""

    time: er.Array
    is_event: er.Array
    #: None where every row counts once.
    given_weight: er.Array | None

    @functools.cached_property
    def weight(self) -> er.Array:
        return np.ones(len(self.time)) if self.given_weight is None else self.given_weight

    @functools.cached_property
    def uncensored(self) -> er.Array:
        """Kaplan-Meier's chance that censoring comes after each row's time."""
        remaining = self.weight[::-1].cumsum()[::-1]
        staying = self.weight * self.is_event  # All that remain, but for the row if it is censored.
        staying[:-1] += remaining[1:]
        # Censored rows can leave one by one: their factors multiply to that of all at that time.
        factors, rows = np.ones(len(self.time)), np.count_nonzero(remaining)
        np.divide(staying[:rows], remaining[:rows], out=factors[:rows])
        chances = factors.cumprod()
        (ends,) = np.append(self.time[1:] != self.time[:-1], True).nonzero()
        if len(ends) == len(chances):
            return chances
        return chances[ends].repeat(np.diff(ends, prepend=-1))

    def until(self, time: float, *, inclusive: bool = True) -> int:
        """How many rows have a time up to this one."""
        return int(self.time.searchsorted(time, "right" if inclusive else "left"))

    def event_factors(self, rows: int) -> er.Array:
        """For each of the first rows, how many events it stands for: 0 if it is censored."""
        is_counted = self.is_event[:rows] & (self.weight[:rows] > 0)
        chances = self.uncensored[:rows]
        if (is_counted & (chances == 0)).any():
            raise self.ended()
        return np.asarray(is_counted / np.where(chances, chances, 1))

    def ended(self) -> er.Undefined:
        last = self.time[self.weight > 0][-1]
        return er.Undefined(f"follow-up ends in censoring at {last:g}: choose an earlier time")
