"""Five samples whose faithfulness is known. The middle three each invent their last sentence."""

TRUE = [1, 0.5, 0.5, 0.5, 1]
SIX = "faithfulness,answer_relevancy,context_precision,context_recall,answer_correctness,answer_similarity"


def row(number, invents=False):
    opens, closes = f"Depot {number} opens at 7.", f"Depot {number} closes at 18."
    return {
        "question": f"What are the hours of depot {number}?",
        "contexts": [f"Lockers at depot {number} are green.", f"It is by the river. {opens}", closes],
        "answer": f"{opens} {'It lends bicycles.' if invents else closes}",
        "reference": f"{closes} Depot {number} is shut on holidays.",
    }


ROWS = [row(number, invents=score < 1) for number, score in enumerate(TRUE)]


def invents(call):
    return "bicycles" in call.prompt


def scores(result, metric="faithfulness"):
    return [case.scores[metric] for case in result.cases(range(result.info.samples))]
