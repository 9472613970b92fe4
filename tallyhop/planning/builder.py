"""Gather the parts of a plan. A planner keeps its builder to itself, and gives out only the finished plan."""

from dataclasses import dataclass, field

from tallyhop.planning.plan import Condition, Plan, Refusal, Step


@dataclass(slots=True)
class PlanBuilder:
    steps: list[Step] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    refusal: Refusal | None = None

    def add(self, step: Step) -> int:
        """The number by which later steps refer to it."""
        self.steps.append(step)
        return len(self.steps) - 1

    def where_of(self, number: int) -> Condition:
        return self.built().where_of(number)

    def built(self) -> Plan:
        return Plan(tuple(self.steps), tuple(self.doubts), tuple(self.notes), refusal=self.refusal)


def going_on_from(plan: Plan) -> PlanBuilder:
    return PlanBuilder(list(plan.steps), list(plan.doubts), list(plan.notes), plan.refusal)
