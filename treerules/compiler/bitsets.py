"""Sets of small numbers as the bits of one integer: the cells of a column, or the rules of a file."""

from collections.abc import Iterator, Sequence

# From this many bits, filling bytes beats shifting ever longer integers.
MANY_BITS = 16


def mask_of(bits: Sequence[int]) -> int:
    if len(bits) < MANY_BITS:
        mask = 0
        for bit in bits:
            mask |= 1 << bit
        return mask
    packed = bytearray(max(bits) // 8 + 1)
    for bit in bits:
        packed[bit >> 3] |= 1 << (bit & 7)
    return int.from_bytes(packed, "little")


def lowest_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def bits_of(mask: int) -> Iterator[int]:
    """From the lowest up."""
    if mask:
        start = lowest_bit(mask)
        digits, at = bin(mask >> start)[:1:-1], 0
        while at >= 0:
            yield start + at
            at = digits.find("1", at + 1)


def runs_of(mask: int) -> Iterator[tuple[int, int]]:
    """Each `(start, stop)` of neighbouring bits."""
    edges = bits_of(mask ^ mask << 1)
    return zip(edges, edges, strict=True)


def below_bit(stop: int) -> int:
    """Every bit before this one."""
    return (1 << stop) - 1


def above_bit(bit: int) -> int:
    """Every bit after this one, without end."""
    return -2 << bit
