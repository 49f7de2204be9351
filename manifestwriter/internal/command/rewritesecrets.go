package command

func init() {
	handlers["rewriteSecrets"] = Handler{UsesAPI: true}
}
