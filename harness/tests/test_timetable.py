import random

from pqshake._sweep.timetable import Span, Timetable


def test_booked_work_never_exceeds_the_cores_or_meets_itself_in_a_process():
    chance, timetable, events = random.Random(1), Timetable(cores=2, now=0), []
    for number in range(600):
        client, rtt = 2 * chance.randrange(3), chance.choice([5, 31, 195])
        spans = [Span(client, rtt, 0.2), Span(client + 1, 1.5 * rtt, 0.7), Span(client, 2 * rtt, 1)]
        start = timetable.book(spans, earliest=number * 0.0015)
        assert number * 0.0015 - 1e-9 <= start < number * 0.0015 + 0.05
        for process, offset, length in spans:
            # A slot's rounding aside.
            begin = start * 1e3 + offset
            events += [(begin + 0.01, 1, process), (begin + length - 0.11, -1, process)]
    at_work = [0] * 6
    for _, change, process in sorted(events):
        at_work[process] += change
        assert max(at_work) <= 1
        assert sum(at_work) <= 2
