"""What a seed's worker runs. It ties its life to its parent's before it spends time on imports."""

from envs.adapters.worker import connect

if __name__ == "__main__":
    connection = connect()
    from training.seeds.workers import serve

    serve(connection)
