#include <malloc.h>

#include <schatten/batch/summary.hpp>
#include <schatten/data/files.hpp>
#include <schatten/host/interrupt.hpp>
#include <schatten/host/registry.hpp>
#include <schatten/library/checks.hpp>
#include <schatten/library/planned_batch.hpp>
#include <schatten/system/console.hpp>

namespace schatten {

PlannedBatch plan_batch(const BatchRequest& request, const Registry& registry, Listener& listener) {
  PlannedBatch batch{read_manifest(request.manifest, request.settings, registry)};
  batch.folder = request.out.value_or("results/" + slug_of(batch.manifest.name));
  if (batch.folder.empty()) throw InputError("--out is empty; expected a folder");
  batch.planning = make_plan(batch.manifest, registry, listener);
  batch.runs = select_runs(batch.planning.plan, request.only);
  for (const std::string& remark : batch.planning.notes) listener.note(remark);
  for (const PlannedProblem& problem : batch.planning.plan.problems) {
    for (const std::string& warning : problem.warnings) listener.warn(warning);
  }
  return batch;
}

void store_batch(PlannedBatch& batch, Listener& listener) {
  for (const std::string& fault : batch.planning.faults) listener.warn(fault + "; its runs will fail");
  store_plan(batch.planning, batch.folder);
  // The workers read the data for themselves.
  batch.planning.synthetic.clear();
  malloc_trim(0);
}

BatchOutcome Host::run(const BatchRequest& request) const {
  const BusyScope busy(listener());
  if (request.jobs == 0 || request.threads == 0) throw InputError("jobs and threads must be at least 1");
  PlannedBatch batch = plan_batch(request, *registry_, listener());
  store_batch(batch, listener());
  const Plan& plan = batch.planning.plan;
  const std::filesystem::path plan_file = batch.folder / "plan.json";
  const std::string planned = checksum_of_file(plan_file);

  const auto [jobs, threads] =
      choose_parallelism(request.jobs, request.threads, plan.runs.size(), batch.planning.memory);
  listener().note(fmt::format("{}: {}, {} at a time on {} each, in {}", plan.name,
                              counted(batch.runs.size(), "run"), std::min(jobs, batch.runs.size()),
                              counted(threads, "thread"), batch.folder.string()));
  Ledger ledger(plan, batch.folder);
  const WorkerSettings worker{threads, request.checkpoint_seconds,
                              request.program.empty() ? program_file() : request.program};
  const Reached reached =
      reach(goals_for(plan, batch.runs), ledger, jobs, worker, listener(), settings_.stop);

  // The summary always belongs to the plan beside it, which another command may have replaced meanwhile.
  if (!std::filesystem::exists(plan_file) || checksum_of_file(plan_file) != planned)
    write_plan(plan_file, plan);
  ledger.refresh_pending();
  try {
    write_summary(ledger);
  } catch (const Error&) {
    listener().note(results_table(ledger));
    throw;
  }
  if (reached.stopped) throw Interrupted(reached.signal, "interrupted; the same command resumes from here");
  return {batch.folder, reached.succeeded, results_table(ledger), result_warnings(ledger)};
}

}  // namespace schatten
