package sim

const (
	managerDir = "reconciler/internal/"
	writerDir  = "manifestwriter/internal/"
)

var plantedBugs = []plantedBug{
	{
		name:   "a change does not wait for the write on another node",
		file:   managerDir + "schedule/decide.go",
		sound:  "return cmp.Or(q.controlPlane, q.staticPod)",
		broken: `return ""`,
		breaks: oneWrite,
	},
	{
		name:   "the gates before a restart are removed",
		file:   managerDir + "schedule/gates.go",
		sound:  "if c.component.Health == Broken || purpose",
		broken: "if true || purpose",
		breaks: quorumKept,
	},
	{
		name:   "a pause is ignored",
		file:   managerDir + "schedule/rules.go",
		sound:  "when(s.Rollout.Paused,",
		broken: "when(false,",
		breaks: noChangeUnasked,
	},
	{
		name:   "a change needs no approval",
		file:   managerDir + "schedule/rules.go",
		sound:  "|| w.Harmless ||",
		broken: "|| true ||",
		breaks: noChangeUnasked,
	},
	{
		name:   "an excluded node is changed",
		file:   managerDir + "schedule/rules.go",
		sound:  "when(s.excluded(w.Node),",
		broken: "when(false,",
		breaks: noChangeUnasked,
	},
	{
		name:   "the Job is created before its attempt is stored",
		file:   managerDir + "loop/loop.go",
		sound:  "errOperations := p.Operations.Save(ctx)",
		broken: "_ = p.run(ctx); errOperations := p.Operations.Save(ctx)",
		breaks: noRepeat,
	},
	{
		name:   "a rollback does not count as a failure",
		file:   managerDir + "work/attempt.go",
		sound:  "v1alpha1.OutcomeRefused, v1alpha1.OutcomeRolledBack,",
		broken: "v1alpha1.OutcomeRefused,",
		breaks: noRepeat,
	},
	{
		name:   "status leaves out a change that waits",
		file:   managerDir + "nodeconfiguration/status.go",
		sound:  "if a.wait != nil {",
		broken: "if false {",
		breaks: honestReady,
	},
	{
		name:   "status leaves out a change that could not be started",
		file:   managerDir + "loop/schedule.go",
		sound:  "proposals[i].Wait(condition.Finding{",
		broken: "func(condition.Finding) {}(condition.Finding{",
		breaks: honestReady,
	},
	{
		name:   "a new encryption key is used before every API server can read it",
		file:   "manifestwriter/effective/keys.go",
		sound:  "return k == nil || !reads(k, final)",
		broken: "return node == self && (k == nil || !reads(k, final))",
		breaks: dataReadable,
	},
	{
		name:   "a file is renamed without an fsync",
		file:   writerDir + "local/write.go",
		sound:  "errors.Join(err, file.Sync(), file.Close())",
		broken: "errors.Join(err, file.Close())",
		breaks: wholeFiles,
	},
	{
		name:   "a new directory gets no fsync",
		file:   writerDir + "local/write.go",
		sound:  "n.Sync(path.Dir(at))",
		broken: "",
		breaks: wholeFiles,
	},
	{
		name:   "a rollback leaves the delivered files as they are",
		file:   writerDir + "transaction/files.go",
		sound:  "err = t.undoFile(f)",
		broken: "",
		breaks: wholeFiles,
	},
	{
		name:   "the hold file is ignored",
		file:   writerDir + "local/exclusion.go",
		sound:  "return !errors.Is(err, fs.ErrNotExist)",
		broken: "return errors.Is(err, fs.ErrClosed)",
		breaks: noChangeUnasked,
	},
	{
		name:   "a component's last words are quoted with its secrets",
		file:   writerDir + "instance/lastwords.go",
		sound:  "lines[i] = hide.Replace(output[i])",
		broken: "lines[i] = output[i]",
		breaks: noSecretShown,
	},
	{
		name:   "a writer keeps a change that has failed a check",
		file:   writerDir + "staticpods/checks.go",
		sound:  `if crash == "" && len(results.Failed)+len(results.NoVerdict) == 0 {`,
		broken: `if crash == "" {`,
		breaks: harmUndone,
	},
	{
		name:   "a trial is taken back early",
		file:   writerDir + "staticpods/deadline.go",
		sound:  `if left > 0 {`,
		broken: `if left > peersSettle {`,
		breaks: trialEnds,
	},
	{
		name:   "a trial needs no confirmation",
		file:   managerDir + "nodeconfiguration/confirm.go",
		sound:  `shared.Config.Spec.Rollout.Confirmed == t.name &&`,
		broken: ``,
		breaks: trialEnds,
	},
	{
		name:   "a window holds nothing back",
		file:   managerDir + "schedule/rules.go",
		sound:  `[]work.Purpose{work.Change}, State.outsideWindow}`,
		broken: `nil, State.outsideWindow}`,
		breaks: noChangeUnasked,
	},
}
