"""Read tables; check and label inputs."""
