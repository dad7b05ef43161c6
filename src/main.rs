fn main() -> std::process::ExitCode {
    cronjob_exporter::cli::main()
}
