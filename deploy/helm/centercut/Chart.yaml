apiVersion: v2
name: centercut
description: "Push millions of records through an online service: in parallel, in order, never twice."
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.27.0-0"
