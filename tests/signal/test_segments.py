import numpy as np
import pytest
import pywt

from oxisparse.signal.gaps import bridge_gaps
from oxisparse.signal.segments import Segmenter

NIGHT = 95 + np.random.default_rng(0).normal(size=9001)


def test_the_filter_is_pywavelets_with_bands_zeroed():
    bands = pywt.wavedec(NIGHT, "db2", level=8, mode="symmetric")
    for index in (0, -1, -2, -3):
        bands[index][:] = 0
    np.testing.assert_allclose(Segmenter().filter(NIGHT), pywt.waverec(bands, "db2")[:9001])


@pytest.mark.parametrize(("settings", "rank"), [({}, 18), ({"zeroed_details": 2}, 34)])
def test_the_rank_follows_from_the_filter(settings, rank):
    assert len(Segmenter(**settings).basis()) == rank


@pytest.mark.parametrize(
    "settings",
    [{}, {"wavelet": "db4"}, {"wavelet": "bior2.2"}, {"step": 20}, {"levels": 4}, {"length": 60}],
)
def test_coordinates_lose_nothing_even_at_the_edges(settings):
    segmenter = Segmenter(**settings)
    basis = segmenter.basis()
    starts, coordinates = segmenter.project(NIGHT, basis)
    segments = segmenter.cut(segmenter.filter(NIGHT), starts)
    np.testing.assert_allclose(coordinates @ basis, segments, atol=1e-5)


def test_segments_that_touch_a_gap_are_dropped():
    night = NIGHT[:480].copy()
    night[160] = np.nan
    assert Segmenter().starts(night).tolist() == [0, 32, 192, 224, 256, 288, 320, 352]


def test_gaps_are_bridged_linearly():
    assert bridge_gaps(np.array([np.nan, 90, np.nan, np.nan, 96])).tolist() == [90, 90, 92, 94, 96]


def test_a_minute_takes_the_segment_centred_nearest():
    starts = np.array([0, 32, 64, 96, 128, 192, 224])  # centres 64 to 288; 224 is dropped
    minutes = Segmenter().to_seconds(starts + 64.0, starts, 360)[30::60]
    np.testing.assert_array_equal(minutes, [64, 96, 160, np.nan, 256, 288])
