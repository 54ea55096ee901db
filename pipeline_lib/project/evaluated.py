"""Read the tracers' evaluation, as the project's stages left it."""

from pipeline_lib.core.artifacts import read_json
from pipeline_lib.project.project import Project
from pipeline_lib.report.tracers import CourseEvaluation


def read_evaluations(project: Project) -> list[CourseEvaluation]:
    """Return the results of each course that `evaluate.courses` lists, in that order."""
    compared = project.param("evaluate", "compared")
    ablated_courses = project.param("evaluate", "ablations")
    evaluations = []
    for course, published_as in project.param("evaluate", "courses").items():
        paths = project.course_paths(course)
        evaluation = CourseEvaluation(
            name=course,
            published_as=published_as,
            tracers={tracer: read_json(paths.evaluation(tracer)) for tracer in compared},
            ablations=read_json(paths.evaluation("ablations")) if course in ablated_courses else {},
            classroom=read_json(paths.evaluation("classroom")),
        )
        evaluations.append(evaluation)
    return evaluations
