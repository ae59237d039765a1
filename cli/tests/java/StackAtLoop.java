import static java.lang.constant.ConstantDescs.CD_int;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;

/** Runs a loop that keeps a value on the operand stack, as XSLT compilers make them. */
public class StackAtLoop {
    /** The value is read only after the loop, where the profile has never been. */
    static void count(CodeBuilder code) {
        Label top = code.newLabel();
        code.bipush(7).iconst_0().istore(1);
        code.labelBinding(top).iinc(1, 1).iload(1).iload(0).if_icmplt(top);
        code.iload(1).iadd().ireturn();
    }

    public static void main(String[] arguments) throws Exception {
        byte[] bytes = ClassFile.of().build(ClassDesc.of("StackAtLoop$Made"), made -> made
                .withMethodBody("count", MethodTypeDesc.of(CD_int, CD_int), ClassFile.ACC_STATIC, StackAtLoop::count));
        var count = MethodHandles.lookup().defineClass(bytes).getDeclaredMethod("count", int.class);
        int once = (int) count.invoke(null, 1_000_000), often = 0;
        for (int i = 0; i < 20_000; i++) often += (int) count.invoke(null, 3);
        System.out.println(once + " " + often);
    }
}
