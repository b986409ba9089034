import pytest

from covote.core.errors import InputError
from covote.core.listening import listen


def test_a_port_in_use_is_named_with_its_remedy():
    listener, address = listen("127.0.0.1", 0)
    with listener:
        port = listener.getsockname()[1]
        assert address == f"http://127.0.0.1:{port}"
        with pytest.raises(InputError, match=f"port {port}: .*Try another."):
            listen("127.0.0.1", port, "Try another.")
