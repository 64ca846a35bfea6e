"""The averaged k-best perceptron, with the local update of Liang et al. (2006)."""

from hopefear.learners.learner import Learner
from hopefear.learners.online import BEST, ORACLE, Rule, epochs, safe_start
from hopefear.learners.task import Learnt, Task
from hopefear.options.learners import PerceptronOptions


class Perceptron(PerceptronOptions, Learner):
    def __call__(self, task: Task) -> Learnt:
        rule = Rule(ORACLE, BEST, float(self.step), aggressive=False)
        steps = epochs(task, safe_start(task, 1), rule, self.sentence_gain, self.iterations)
        return task.follow(steps, keep_best=True)
