"""Lists of values for a contact sheet."""

import pytest

from comfyui_mixsa.mixsa_core.errors import MixSAError
from comfyui_mixsa.mixsa_core.pictures.sheet import parse_fractions


@pytest.mark.parametrize("text", ["", "0,4", "0,4; 0,8", "1.5", "nan", "0.1 " * 9])
def test_unclear_lists_of_values_are_refused(text):
    with pytest.raises(MixSAError, match="zetas must list"):
        parse_fractions(text, "zetas")
    assert parse_fractions("0,0.4,.8 1", "zetas") == [0, 0.4, 0.8, 1]
