import com.sun.jdi.*;
import com.sun.jdi.connect.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;
import java.util.*;

/** Starts {@link Debuggee} with the command that it is given, stops it in its hot methods, and prints their locals. */
public class Debugger {
    static final int LINE_IN_LEAF = 7;

    static Process debuggee;
    static VirtualMachine vm;

    static VirtualMachine launch(String[] command) throws Exception {
        ListeningConnector connector = Bootstrap.virtualMachineManager().listeningConnectors().stream()
            .filter(it -> it.transport().name().equals("dt_socket")).findFirst().orElseThrow();
        Map<String, Connector.Argument> settings = connector.defaultArguments();
        settings.get("localAddress").setValue("127.0.0.1");
        settings.get("timeout").setValue("600000");
        String address = connector.startListening(settings), port = address.substring(address.lastIndexOf(':') + 1);
        List<String> line = new ArrayList<>(List.of(command));
        line.add("-agentlib:jdwp=transport=dt_socket,address=127.0.0.1:" + port);
        line.addAll(List.of("-cp", System.getProperty("java.class.path"), "Debuggee"));
        debuggee = new ProcessBuilder(line).inheritIO().start();
        return connector.accept(settings);
    }

    static <T extends Event> T runUntil(EventRequest request, Class<T> kind) throws InterruptedException {
        request.enable();
        vm.resume();
        while (true) {
            for (Event event : vm.eventQueue().remove()) {
                if (event.request() != request) continue;
                request.disable();
                return kind.cast(event);
            }
        }
    }

    static ThreadReference runTo(Location location) throws InterruptedException {
        return runUntil(vm.eventRequestManager().createBreakpointRequest(location), BreakpointEvent.class).thread();
    }

    static String show(Value value) {
        if (!(value instanceof ObjectReference object) || value instanceof StringReference) return String.valueOf(value);
        return object.referenceType().fields().stream().map(object::getValue).toList().toString();
    }

    static void printFrames(ThreadReference thread) throws Exception {
        for (StackFrame frame : thread.frames(0, thread.frameCount() - 1)) {
            StringBuilder line = new StringBuilder(frame.location().method().name() + ":" + frame.location().lineNumber());
            for (LocalVariable local : frame.visibleVariables()) line.append(" " + local.name() + "=" + show(frame.getValue(local)));
            System.out.println(line);
        }
    }

    public static void main(String[] command) throws Exception {
        vm = launch(command);
        vm.eventQueue().remove();
        ClassPrepareRequest loading = vm.eventRequestManager().createClassPrepareRequest();
        loading.addClassFilter("Debuggee");
        ReferenceType type = runUntil(loading, ClassPrepareEvent.class).referenceType();
        printFrames(runTo(type.methodsByName("warmed").getFirst().location()));

        ThreadReference thread = runTo(type.methodsByName("apart").getFirst().location());
        printFrames(thread);
        StackFrame inner = thread.frame(1);
        inner.setValue(inner.visibleVariableByName("wide"), vm.mirrorOf(1000L));

        printFrames(runTo(type.locationsOfLine(LINE_IN_LEAF).getFirst()));
        vm.resume();
        System.exit(debuggee.waitFor());
    }
}
