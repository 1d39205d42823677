"""The sample database on PostgreSQL, near and 50 ms away: what each job costs in round trips."""

import asyncio
import tempfile
import threading
from pathlib import Path

from benchmarks.harness import STUDIO, process, side_by_side
from studio.demo import prepare_demo
from studio.sources import open_source
from tests.support.postgres import PostgresServer, find_programs, free_port

ROUND_TRIP = 0.05


def delayed_port(target):
    """A port on this machine that passes bytes to the target and back, half a round trip late each way."""
    port, loop = free_port(), asyncio.new_event_loop()

    async def pass_on(reader, writer):
        try:
            while data := await reader.read(1 << 16):
                loop.call_later(ROUND_TRIP / 2, lambda late=data: writer.is_closing() or writer.write(late))
        except ConnectionError:
            pass
        loop.call_later(ROUND_TRIP, writer.close)

    async def serve(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target)
        await asyncio.gather(pass_on(reader, far_writer), pass_on(far_reader, writer))

    loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", port))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return port


def main():
    with tempfile.TemporaryDirectory() as name, PostgresServer(find_programs()) as server:
        folder = Path(name)
        prepare_demo(folder, open_source(server.url()))
        urls = {"near": server.url(), "far": server.url().replace(str(server.port), str(delayed_port(server.port)))}
        orders = folder / "orders.odcs.yaml"
        jobs = {
            "verify one contract": ("verify", orders),
            "verify four contracts": ("verify", folder),
            "gate": ("gate", "factory_inventory", folder),
            "draft one table": ("draft", "orders", "--schema", "dairy"),
            "draft ten tables": ("draft", "--schema", "dairy"),
            "negotiate": ("negotiate", orders, folder / "proposals" / "orders.finance.odcs.yaml"),
        }

        def run(arguments, url):
            finished = process(*STUDIO, *arguments, "--db", url)
            assert finished.status < 2, finished.output

        for title, job in jobs.items():
            near, far = side_by_side({n: lambda u=url, j=job: run(j, u) for n, url in urls.items()}, rounds=3).values()
            print(f"{title:<24}{near:6.2f} s near, {far:6.2f} s far: about {(far - near) / ROUND_TRIP:.0f} round trips")


if __name__ == "__main__":
    main()
