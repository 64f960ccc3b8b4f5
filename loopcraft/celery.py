"""The Celery app. Its queue only prompts a worker: the database says which runs need one."""

from celery import Celery

app = Celery(
    "loopcraft",
    set_as_current=False,
    fixups=[],
    include=["loopcraft.runs.tasks", "loopcraft.lab.tasks", "loopcraft.experiments.tasks"],
)
app.conf.update(
    broker_url="memory://",
    broker_transport_options={"polling_interval": 0.05},
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
)
