import socket
import subprocess
import sys


def test_a_recorder_says_what_it_could_not_send_before_the_exit():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        script = f"import ragcaliper; ragcaliper.Recorder({url!r}).record(question='Why?', answer='So.')"
        ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "exits with 1 messages unsent" in ended.stderr
