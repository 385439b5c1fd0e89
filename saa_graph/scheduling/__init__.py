"""Timed runs of a graph or an agent: `graph.schedule(ScheduleConfig.builder().fixed_rate(60_000).build())`."""

from saa_graph.scheduling.clock import Clock
from saa_graph.scheduling.config import ScheduleConfig, ScheduleLifecycleListener
from saa_graph.scheduling.cron import CronTrigger
from saa_graph.scheduling.task import ScheduledAgentManager, ScheduledAgentManagerFactory, ScheduledAgentTask
from saa_graph.scheduling.triggers import Trigger, TriggerContext

__all__ = [
    "Clock",
    "CronTrigger",
    "ScheduleConfig",
    "ScheduleLifecycleListener",
    "ScheduledAgentManager",
    "ScheduledAgentManagerFactory",
    "ScheduledAgentTask",
    "Trigger",
    "TriggerContext",
]
