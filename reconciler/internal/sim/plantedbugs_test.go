package sim

const (
	managerDir = "reconciler/internal/"
	writerDir  = "manifestwriter/internal/"
)

var plantedBugs = []plantedBug{
	{
		name:     "a change does not wait for the write on another node",
		file:     managerDir + "schedule/decide.go",
		original: "return cmp.Or(q.controlPlane, q.staticPod)",
		broken:   `return ""`,
		breaks:   oneWrite,
	},
	{
		name:     "the preconditions for a restart are removed",
		file:     managerDir + "schedule/gates.go",
		original: "if c.component.Health == Broken || purpose",
		broken:   "if true || purpose",
		breaks:   quorumKept,
	},
	{
		name:     "a pause is ignored",
		file:     managerDir + "schedule/rules.go",
		original: "when(s.Rollout.Paused,",
		broken:   "when(false,",
		breaks:   noChangeUnasked,
	},
	{
		name:     "a change needs no approval",
		file:     managerDir + "schedule/rules.go",
		original: "|| w.Harmless ||",
		broken:   "|| true ||",
		breaks:   noChangeUnasked,
	},
	{
		name:     "an excluded node is changed",
		file:     managerDir + "schedule/rules.go",
		original: "when(s.excluded(w.Node),",
		broken:   "when(false,",
		breaks:   noChangeUnasked,
	},
	{
		name:     "the Job is created before its attempt is stored",
		file:     managerDir + "loop/loop.go",
		original: "errOperations := p.Operations.Save(ctx)",
		broken:   "_ = p.run(ctx); errOperations := p.Operations.Save(ctx)",
		breaks:   noRepeat,
	},
	{
		name:     "a rollback does not count as a failure",
		file:     managerDir + "work/attempt.go",
		original: "v1alpha1.OutcomeRefused, v1alpha1.OutcomeRolledBack,",
		broken:   "v1alpha1.OutcomeRefused,",
		breaks:   noRepeat,
	},
	{
		name:     "status leaves out a change that waits",
		file:     managerDir + "nodeconfiguration/status.go",
		original: "if a.wait != nil {",
		broken:   "if false {",
		breaks:   honestReady,
	},
	{
		name:     "status leaves out a change that could not be started",
		file:     managerDir + "loop/schedule.go",
		original: "proposals[i].Wait(condition.Finding{",
		broken:   "func(condition.Finding) {}(condition.Finding{",
		breaks:   honestReady,
	},
	{
		name:     "a new encryption key is used before every API server can read it",
		file:     "manifestwriter/effective/keys.go",
		original: "return k == nil || !reads(k, final)",
		broken:   "return node == self && (k == nil || !reads(k, final))",
		breaks:   dataReadable,
	},
	{
		name:     "a file is renamed without an fsync",
		file:     writerDir + "local/write.go",
		original: "errors.Join(err, file.Sync(), file.Close())",
		broken:   "errors.Join(err, file.Close())",
		breaks:   wholeFiles,
	},
	{
		name:     "a new directory gets no fsync",
		file:     writerDir + "local/write.go",
		original: "n.Sync(path.Dir(at))",
		broken:   "",
		breaks:   wholeFiles,
	},
	{
		name:     "a rollback does not restore the delivered files",
		file:     writerDir + "transaction/files.go",
		original: "err = t.undoFile(f)",
		broken:   "",
		breaks:   wholeFiles,
	},
	{
		name:     "the hold file is ignored",
		file:     writerDir + "local/exclusion.go",
		original: "return n.Exists(plan.HoldFile)",
		broken:   "return false",
		breaks:   noChangeUnasked,
	},
	{
		name:     "a component's last log lines are quoted with the secrets in them",
		file:     writerDir + "instance/lastwords.go",
		original: "lines[i] = hide.Replace(output[i])",
		broken:   "lines[i] = output[i]",
		breaks:   noSecretShown,
	},
	{
		name:     "a writer keeps a change that has failed a check",
		file:     writerDir + "staticpods/checks.go",
		original: `if crash == "" && len(results.Failed)+len(results.NoVerdict) == 0 {`,
		broken:   `if crash == "" {`,
		breaks:   harmUndone,
	},
	{
		name:     "a trial is rolled back early",
		file:     writerDir + "staticpods/deadline.go",
		original: `if left > 0 {`,
		broken:   `if left > peersStartUp {`,
		breaks:   trialEnds,
	},
	{
		name:     "a trial needs no confirmation",
		file:     managerDir + "nodeconfiguration/confirm.go",
		original: `shared.Config.Spec.Rollout.Confirmed == t.name &&`,
		broken:   ``,
		breaks:   trialEnds,
	},
	{
		name:     "windows are ignored",
		file:     managerDir + "schedule/rules.go",
		original: `[]work.Purpose{work.Change}, State.outsideWindow}`,
		broken:   `nil, State.outsideWindow}`,
		breaks:   noChangeUnasked,
	},
}
