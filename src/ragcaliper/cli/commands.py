"""Every command, grouped by job: its name, where it lives under `cli`, and what it does."""

from ragcaliper.language import tr


def command_groups() -> dict[str, dict[str, tuple[str, str]]]:
    return {
        tr("Start", "入门"): {
            "demo": ("demo:demo", tr("Evaluate a small built-in application.", "评测内置的演示应用。")),
            "init": (
                "init:init",
                tr("Write settings and a starter gold file.", "生成配置文件和示例测试集。"),
            ),
            "models": ("models:app", tr("Download the local judge's models.", "下载本地评审的模型。")),
            "doctor": ("doctor:doctor", tr("Check the LLM judge's set-up.", "检查大模型评审的配置。")),
        },
        tr("Evaluate", "评测"): {
            "eval": ("evaluate:evaluate", tr("Score a file of samples.", "为样本文件打分。")),
            "retrieval": (
                "retrieval:retrieval",
                tr("Score a retriever from TREC or BEIR files.", "根据 TREC 或 BEIR 文件为检索打分。"),
            ),
            "chunks": (
                "retrieval:chunks",
                tr("Show the evidence that a chunking cuts.", "查看分块切开了哪些证据。"),
            ),
            "conversations": (
                "conversations:conversations",
                tr("Score conversations and agents.", "评测多轮对话和智能体。"),
            ),
            "redteam": (
                "redteam:app",
                tr("Test your application's robustness.", "测试应用能否守住指令、权限和事实。"),
            ),
            "rejudge": ("evaluate:rejudge", tr("Score a run's answers again.", "为已有评测的回答重新打分。")),
            "gold": ("gold:app", tr("Build a gold set, and keep it true.", "建立并维护测试集。")),
            "show": ("runs:show", tr("Show a run, or one of its samples.", "查看一次评测或其中一个样本。")),
            "runs": ("runs:app", tr("List, export, import and delete runs.", "列出、导出、导入和删除评测。")),
        },
        tr("Improve", "改进"): {
            "diagnose": (
                "diagnose:diagnose",
                tr("Which stage is at fault, and what to fix first?", "定位出错的环节，找出该先修什么。"),
            ),
            "action": ("action:app", tr("Record fixes, and verify them.", "记录改进行动并验证效果。")),
            "cases": ("cases:app", tr("Keep a library of bad cases.", "管理问题案例库。")),
            "compare": (
                "compare:compare",
                tr("Did a change help? Compare runs.", "比较评测，看改动是否有效。"),
            ),
            "pairwise": (
                "pairwise:pairwise",
                tr("Ask an LLM which run's answers are better.", "让大模型判断哪次评测的回答更好。"),
            ),
            "gate": ("gate:gate", tr("Fail CI when a run is not good enough.", "评测不达标时让 CI 失败。")),
            "baseline": (
                "gate:baseline",
                tr("Save a run's scores for the gate.", "把评测分数存为门禁基线。"),
            ),
            "trend": ("compare:trend", tr("Show metrics across runs.", "查看指标随各次评测的变化。")),
        },
        tr("Trust", "可信度"): {
            "review": ("review:app", tr("Have people label samples.", "安排人工标注，统计一致性。")),
            "judge": (
                "judge:app",
                tr("Check the judge, and correct its scores.", "检验评审，并校正其分数。"),
            ),
        },
        tr("Production", "生产环境"): {
            "serve": ("serve:serve", tr("Serve the dashboard and the API.", "启动看板和 API 服务。")),
            "worker": (
                "monitor:worker",
                tr("Score the server's traces in another process.", "在另一个进程中为链路打分。"),
            ),
            "traffic": (
                "monitor:traffic",
                tr("Show or export live traffic, and test alerts.", "查看或导出线上流量，测试告警。"),
            ),
            "experiment": (
                "experiment:app",
                tr("Plan and analyse A/B experiments.", "规划和分析 A/B 实验。"),
            ),
            "canary": (
                "experiment:canary",
                tr("Roll a change out in stages.", "分阶段灰度发布，变差即回滚。"),
            ),
            "kpi": (
                "experiment:kpi",
                tr("Relate scores to product results.", "分析工程指标与产品指标的关系。"),
            ),
            "token": ("serve:token", tr("Manage the server's access tokens.", "管理服务的访问令牌。")),
        },
    }
